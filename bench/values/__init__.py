"""Times the codec of PHP's values beside the packages that users have today."""
