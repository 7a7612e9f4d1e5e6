"""What a person needs to see to judge an audit. The HTML page and the browser both draw it."""
