"""What the cells of a column mean: labels, numbers, places, dates and the order of rounds."""
