"""Who is lurking, and how that is changing."""
