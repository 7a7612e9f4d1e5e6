"""The dialogs that end in a `convert`: export and edit."""
