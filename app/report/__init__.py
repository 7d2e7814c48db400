"""The report: an overview and the studies, as one HTML page. The web app shows its sections too."""
