tile_add_subfolders()
