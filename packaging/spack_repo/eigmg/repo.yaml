repo:
  namespace: eigmg
  api: v2.0
