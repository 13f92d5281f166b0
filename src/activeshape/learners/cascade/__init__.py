"""The method `cascade`: cascaded regression on oriented DCT descriptors."""
