"""The loss of the best action, expert or ranking, tallied round by round in memory that does not grow with T."""
