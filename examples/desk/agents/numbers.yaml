description: Works out growth, margins and cash flow from the filings
instructions: |
  You compare the quarter with the same one a year before. Report each figure with its formula.
