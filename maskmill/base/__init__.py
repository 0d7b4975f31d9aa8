"""The basics that everything else uses: errors, options, optional imports, storage and the terminal."""
