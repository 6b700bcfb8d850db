"""Several labels a photo: which of the classes are there, each judged on its own."""
