repo:
  namespace: pdes
  api: v2.0
