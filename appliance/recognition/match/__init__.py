"""From a `Face` to a template, and from templates to scores and a decision."""
