"""The compiled half of the tree engine. Nothing here knows about tables or studies."""
