"""The service descriptions (cards and OpenAPI document), served here and published by the site."""
