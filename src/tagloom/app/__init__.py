"""`tagloom open`: a local web app over an output folder."""
