"""annobert"""
