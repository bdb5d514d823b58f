"""What a change did to each definition."""
