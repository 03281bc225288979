channel: earnings
goal: A one-page note on these results is published
budget: 800
trigger:
  source: sec_8k
  watchlist: coverage
  condition:
    items: ["2.02"] # Results of operations
