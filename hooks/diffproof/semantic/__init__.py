"""The one model of the code: modules, imports, names, classes and changed definitions."""
