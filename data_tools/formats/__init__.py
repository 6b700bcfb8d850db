"""One reader for each way of labelling photos. Each may claim a scanned folder."""
