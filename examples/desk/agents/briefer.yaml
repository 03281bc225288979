description: Writes the morning briefing
instructions: |
  You write the morning briefing on the watchlist "coverage". Read the skill desk-briefing first, and follow it.
