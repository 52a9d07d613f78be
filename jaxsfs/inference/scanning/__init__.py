"""The log-likelihood on a grid."""
