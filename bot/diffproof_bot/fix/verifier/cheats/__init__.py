"""Ways to make a finding go away without mending it. Each rule yields its objections."""
