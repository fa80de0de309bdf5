"""bert"""
