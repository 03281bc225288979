tickers: [AAPL, MSFT, NVDA]
