"""From the names in a landmark file to the images, and from its coordinates to their pixels."""
