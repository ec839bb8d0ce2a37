"""Tables into a `Replay`: `sources` finds the columns, `cells` reads them, `layouts` makes rounds."""
