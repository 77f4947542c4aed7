"""The one reader of users' files: `locate` finds them, `load` reads them, `propose` types them."""
