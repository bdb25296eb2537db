"""The preview image that social networks show for links to the site."""
