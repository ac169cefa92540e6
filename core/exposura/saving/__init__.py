"""Results in files of JSON and plain arrays. docs/saving.md describes the format."""
