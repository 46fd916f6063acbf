"""What follows a mistake, so that one mistake gives one error and hides no other.

`search` reports each syntax error and edits the tokens until they parse. `damage` says what such an edit, or a broken
directive, may have spoiled. Once all passes have run, `cascades` drops the errors that this explains.
"""
