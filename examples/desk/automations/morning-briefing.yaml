agent: briefer
goal: Today's morning briefing is published
budget: 200
schedule:
  cron: 30 7 * * *
  time_zone: America/New_York
  trading_days: true
