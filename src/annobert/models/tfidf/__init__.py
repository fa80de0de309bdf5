"""tfidf"""
