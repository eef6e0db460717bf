"""Models hold data and turn parameters into residuals."""
