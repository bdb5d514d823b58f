"""What a repository says about itself: projects, interpreters and the settings of its tools."""
