"""Parameters, run folders, papermill batches and the command line."""
