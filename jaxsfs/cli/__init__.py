"""The jaxsfs command."""
