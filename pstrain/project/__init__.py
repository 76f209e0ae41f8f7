"""Projects of the pstrain command: their settings, their folders and their training stages.

A project is a folder with a corpus, a dictionary and etc/config.yaml. It holds one or more
experiments, and each experiment has its own split of the corpus and its own models.
"""
