"""The stages that change records. A record that none of them changes keeps its bytes."""

#: What befalls a record that an edit cannot look into.
UNREAD = "could not be read as an Example, and so stayed the same"
