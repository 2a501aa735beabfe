# The spec overrides these: siteTitle arrives as site_title.
site_title: A new site
replica_count: 1
