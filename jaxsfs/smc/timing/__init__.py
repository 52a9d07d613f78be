"""The times of a genealogy under any history, given the mutations in each epoch."""
