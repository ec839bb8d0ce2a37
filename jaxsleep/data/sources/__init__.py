"""Files and DataFrames into named columns, with every cell as it was typed."""
