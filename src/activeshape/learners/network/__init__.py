"""The method `network`: a detector of centres, and a network on each object's window, fine-tuned from ResNet-18."""
