"""Link free text to the entries of a directory: `samewise.mentions`."""
