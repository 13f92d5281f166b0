"""The default method: cascaded regression on oriented DCT descriptors."""
