"""Stand-ins that run inside lab hosts. They import nothing from the collection."""
