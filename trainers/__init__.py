"""The scripts that train the weights which the package ships. They are not installed."""
