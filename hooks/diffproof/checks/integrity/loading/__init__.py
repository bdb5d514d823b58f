"""What happens while modules are imported, worked out from their source."""
