//! Tasks: states, controls, cards, pauses and budgets.
