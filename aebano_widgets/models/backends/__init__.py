"""One module or folder for each framework. Nothing else imports a framework."""
