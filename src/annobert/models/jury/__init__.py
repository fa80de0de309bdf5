"""jury"""
