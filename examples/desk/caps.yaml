# Credits in a month. A credit is a US cent.
project: 20000
automations:
  earnings: 12000
  morning-briefing: 5000
